"""The browser console, which shows a running graph or plays bags back, and a client for the control services."""
