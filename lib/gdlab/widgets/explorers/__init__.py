"""The explorers. `gdlab.widgets` exports each under its documented name."""
