"""The event loop, HTTP, files and folders. Nothing here is about forecasting."""
