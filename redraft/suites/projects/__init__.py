"""The suite for projects, which are judged by their own tests."""
