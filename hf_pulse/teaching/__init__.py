"""Training an adapter with which a model follows the plan-and-focus format."""
