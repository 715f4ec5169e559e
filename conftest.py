import os

os.environ["TQDM_DISABLE"] = "1"  # on a slow machine a progress bar would count as changed output
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # the workers already use every core
collect_ignore = ["tests/fixtures"]  # frozen notebooks must run, but their output may differ


def pytest_configure():
    # Build the font cache now. A kernel that takes over 5 s to build it prints a message.
    import matplotlib.font_manager  # noqa: F401


def pytest_xdist_auto_num_workers(config):
    """Run the whole suite on up to four cores, and named files in this process."""
    return 0 if config.option.file_or_dir else min(os.process_cpu_count() or 1, 4)


def pytest_collectstart(collector):
    # HTML and SVG outputs vary between machines. nbval compares the text form of each.
    if hasattr(collector, "skip_compare"):
        collector.skip_compare += ("text/html", "image/svg+xml")


def pytest_addoption(parser):
    parser.addoption("--no-skips", action="store_true", help="fail if any test is skipped")


def pytest_sessionfinish(session):
    reporter = session.config.pluginmanager.get_plugin("terminalreporter")
    if session.config.getoption("--no-skips") and reporter and reporter.stats.get("skipped"):
        session.exitstatus = 1
