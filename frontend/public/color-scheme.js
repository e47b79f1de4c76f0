/* global localStorage, matchMedia, document */
// Runs before the first paint, so that neither the dashboard nor a sign-in page flashes the wrong colours.
{
  const chosen = localStorage.getItem("mantine-color-scheme-value");
  const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
  document.documentElement.dataset.mantineColorScheme = ["light", "dark"].includes(chosen) ? chosen : system;
}
