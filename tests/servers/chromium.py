"""One Chromium for all the tests of a process. Each test connects to it, and opens a profile of its own."""

import os
import shutil
import subprocess
import time

import pytest

from tests.web.actions import AXE

START_SECONDS = 45
CHROMIUM = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
# As in a browser that Playwright starts, it asks no server by itself, and a hidden tab is not slowed.
AUTOMATION = """
    --headless --no-sandbox --no-first-run --no-startup-window --password-store=basic --use-mock-keychain
    --disable-background-networking --disable-component-update --disable-sync --disable-breakpad
    --disable-field-trial-config --disable-extensions --disable-component-extensions-with-background-pages
    --disable-default-apps --disable-background-timer-throttling --disable-backgrounding-occluded-windows
    --disable-renderer-backgrounding --disable-back-forward-cache --disable-ipc-flooding-protection
    --disable-hang-monitor --disable-dev-shm-usage --disable-search-engine-choice-screen --disable-infobars
    --metrics-recording-only --optimization-guide-performance-class=8 --allow-pre-commit-input
    --disable-updater-scheduler --no-service-autorun --disable-popup-blocking
    --hide-scrollbars --mute-audio --force-color-profile=srgb
    --blink-settings=primaryHoverType=2,availableHoverTypes=2,primaryPointerType=4,availablePointerTypes=4
"""
# Otherwise it emulates one, which costs more than drawing without.
NO_GPU = ["--disable-gpu", "--disable-software-rasterizer"]
# With fewer processes, loading the app takes fewer messages between them.
FEWER_PROCESSES = ["--in-process-gpu", "--disable-site-isolation-trials"]
FEATURES = "NetworkServiceInProcess2,SkipListAccountsWithoutGaiaCookies"
# Pages of Chromium's own, such as its address bar's, cost a second for each window.
UNUSED_FEATURES = (
    "WebUIOmniboxPopup,WebUIOmniboxAimPopup,InitialWebUI,PreloadTopChromeWebUI,SpareRendererForSitePerProcess,"
    # It builds a page's frame anew at each reload.
    "RenderDocument,"
    # Playwright turns the rest off too.
    "AvoidUnnecessaryBeforeUnloadCheckSync,DestroyProfileOnBrowserClose,HttpsUpgrades,LensOverlay,MediaRouter,"
    "HttpsFirstBalancedModeAutoEnable,PaintHolding,SuppressFullscreenFromUnfocusedView,OptimizationHints,"
    "ThirdPartyStoragePartitioning,AvoidCorsURLLoaderRestartOnRedirect,NetworkTimeServiceQuerying,AimEnabled,"
    "PreconnectToSearch"
)
SWITCHES = [
    *AUTOMATION.split(),
    *NO_GPU,
    *FEWER_PROCESSES,
    f"--enable-features={FEATURES}",
    f"--disable-features={UNUSED_FEATURES}",
]


@pytest.fixture(scope="session")
def chromium_url(tmp_path_factory):
    if not (CHROMIUM and AXE.exists()):
        missing = "The web app's tests need Chromium on the PATH, and axe-core from `make node_modules`."
        pytest.fail(missing) if os.environ.get("MERCURY_TEST_BROWSER") else pytest.skip(missing)
    folder = tmp_path_factory.mktemp("chromium")
    log, address = folder / "chromium.log", folder / "DevToolsActivePort"
    command = [CHROMIUM, *SWITCHES, f"--user-data-dir={folder}", "--remote-debugging-port=0"]
    with log.open("wb") as output, subprocess.Popen(command, stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + START_SECONDS
            while not (address.exists() and (lines := address.read_text().splitlines())):
                assert process.poll() is None, log.read_text()
                assert time.monotonic() < deadline, log.read_text()
                time.sleep(0.02)
            yield f"ws://127.0.0.1:{lines[0]}{lines[1]}"
        finally:
            process.terminate()
