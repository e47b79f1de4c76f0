"""Each queue's quota and use at this moment."""
