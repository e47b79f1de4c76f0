"""What the scheduler knows between cycles. `state.State` holds it all."""
