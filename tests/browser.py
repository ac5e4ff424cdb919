"""A real Firefox from conda-forge, with no screen, that talks to nothing but loopback."""

import contextlib
import os
import socket

from selenium import webdriver
from selenium.webdriver.firefox.service import Service

from stretto.local import programs

# The package of Firefox names none of the libraries that it loads.
PACKAGES = ["firefox", "geckodriver", "gtk3", "alsa-lib", "dbus", "xorg-libxtst"]


@contextlib.contextmanager
def firefox(home):
    prefix = programs.environment("firefox", PACKAGES)
    options = webdriver.FirefoxOptions()
    options.binary_location = str(prefix / "bin/FirefoxApp/firefox")
    options.add_argument("-headless")
    variables = {
        "HOME": str(home),
        "PATH": os.environ["PATH"],
        "LD_LIBRARY_PATH": str(prefix / "lib"),
        "FONTCONFIG_PATH": str(prefix / "etc/fonts"),
    }
    # Given the driver's path, Selenium downloads nothing. `prefer` needs the flag.
    flags = ["--allow-system-access"]
    service = Service(str(prefix / "bin/geckodriver"), service_args=flags, env=variables)
    with socket.socket() as nowhere:
        # Whatever Firefox would fetch for itself goes to a port of ours that does not listen.
        nowhere.bind(("127.0.0.1", 0))
        for scheme in ("http", "ssl"):
            options.set_preference(f"network.proxy.{scheme}", "127.0.0.1")
            options.set_preference(f"network.proxy.{scheme}_port", nowhere.getsockname()[1])
        options.set_preference("network.proxy.type", 1)
        options.set_preference("network.proxy.failover_direct", False)
        options.set_preference("network.proxy.allow_bypass", False)
        options.set_preference("network.dns.disabled", True)
        with webdriver.Firefox(options, service) as driver:
            yield driver


def prefer(driver, scheme):
    """Has pages see the user's wish for a `dark` or a `light` look."""
    name = "layout.css.prefers-color-scheme.content-override"
    with driver.context(driver.CONTEXT_CHROME):
        driver.execute_script(
            "Services.prefs.setIntPref(...arguments)", name, ["dark", "light"].index(scheme)
        )
