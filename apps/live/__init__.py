"""The WebSocket, which pushes figures and news of changes."""
