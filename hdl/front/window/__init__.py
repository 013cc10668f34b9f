"""The front end that turns each window of raw samples into features."""
