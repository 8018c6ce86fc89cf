#!/bin/bash
# Ubuntu's Chromium is a snap, so the page tests get Chrome for Testing and its driver from Selenium.
set -euo pipefail

python - <<'PYTHON'
from pathlib import Path

from selenium.webdriver.common.selenium_manager import SeleniumManager

paths = SeleniumManager().binary_paths(["--browser", "chrome", "--cache-path", "/opt/chrome", "--avoid-stats"])
Path("/usr/local/bin/google-chrome").symlink_to(paths["browser_path"])
Path("/usr/local/bin/chromedriver").symlink_to(paths["driver_path"])
PYTHON
chmod -R a+rX /opt/chrome

folder=$(dirname "$(readlink /usr/local/bin/google-chrome)")
apt-get update
apt-get satisfy --yes --no-install-recommends "$(paste --serial --delimiters , "$folder/deb.deps")"
google-chrome --version
chromedriver --version
