"""Calling chat models: who speaks through which, retries, and what each call costs."""
