"""Calls a function on stored inputs and compares it with a reference, as EvalPlus does."""
