"""What every model shares: learning, predicting, state and parameters."""
