"""Watch any loop: one line before it, and one inside it."""

from gdlab.live.watcher import Watcher, watch

__all__ = ["Watcher", "watch"]
