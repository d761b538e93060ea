"""The replay: each frame once, a ring of transitions over them, and their sampling."""
