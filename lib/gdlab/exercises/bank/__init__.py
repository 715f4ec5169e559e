"""The exercises, in one module for each lesson. CONTRIBUTING.md shows how to add one."""
