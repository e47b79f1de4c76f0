"""Signing in: by password, which allauth checks and throttles, or by a link that works once."""

from allauth.account import views
from allauth.account.adapter import DefaultAccountAdapter
from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.models import User
from django.contrib.auth.tokens import default_token_generator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import path, reverse
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from apps.tenants.users import ensure_user

FIRST_ADMINISTRATOR = "admin"


class AccountAdapter(DefaultAccountAdapter):  # type: ignore[misc]
    def is_open_for_signup(self, request: HttpRequest) -> bool:
        return False

    def add_message(self, *args: object, **kwargs: object) -> None:
        """No page shows Django's messages."""

    def get_password_change_redirect_url(self, request: HttpRequest) -> str:
        return "/"


def sign_in_link(user: User, own_url: str) -> str:
    """The token covers the time of the last sign-in, so using it spends it."""
    token = default_token_generator.make_token(user)
    return (settings.PUBLIC_URL or own_url) + reverse("sign-in-link", args=[user.pk, token])


def first_administrator_link(own_url: str) -> str | None:
    """Until an administrator has a password, a link is the only way in."""
    administrators = list(User.objects.filter(is_superuser=True, is_active=True).order_by("pk"))
    if any(user.has_usable_password() for user in administrators):
        return None
    if not administrators and User.objects.filter(username__iexact=FIRST_ADMINISTRATOR).exists():
        return None  # Somebody else has that name, and must not be promoted for it.
    user = administrators[0] if administrators else ensure_user(FIRST_ADMINISTRATOR, admin=True)
    return sign_in_link(user, own_url)


@require_GET
@never_cache
def follow_link(request: HttpRequest, user_id: int, token: str) -> HttpResponse:
    user = User.objects.filter(pk=user_id, is_active=True).first()
    if user is None or not default_token_generator.check_token(user, token):
        if user is not None and request.user == user:
            return redirect("/")
        return render(request, "account/link_spent.html", status=403)
    login(request, user)
    return redirect("/")


# Only these of allauth's pages: there is no signing up, and no e-mail.
urlpatterns = [
    path("login/", views.login, name="account_login"),
    path("logout/", views.logout, name="account_logout"),
    path("inactive/", views.account_inactive, name="account_inactive"),
    path("password/change/", views.password_change, name="account_change_password"),
    path("password/set/", views.password_set, name="account_set_password"),
    path("link/<int:user_id>/<str:token>/", follow_link, name="sign-in-link"),
]
