"""Tasks that call a function on stored inputs and compare it with a reference, as EvalPlus does."""
