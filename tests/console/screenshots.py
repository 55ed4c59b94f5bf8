"""Saves every page of the demo's console, at desktop and phone width, for a person to look at.

    WRITGATE_BUILD=build-release PYTHONPATH=tests python -m console.screenshots FOLDER

docs/console.png is FOLDER/inbox-1120.png, passed through pngquant.
"""

import sys
from pathlib import Path

from console.rig import Demo, Person, start_chromium


def main(folder):
    folder.mkdir(parents=True, exist_ok=True)
    with Demo() as demo, start_chromium() as driver:
        person = Person(driver, demo)

        def save(name):
            for width in (1120, 390):
                person.resize(width, 600)
                person.resize(width, person.find("html").get_property("scrollHeight"))
                driver.save_screenshot(folder / f"{name}-{width}.png")

        person.open("/")
        save("sign-in")
        driver.get(demo.link)
        person.sees("This link is for")
        save("enrol")
        person.open("/")
        person.follow(demo.link)
        save("inbox")
        person.find(".select").click()
        save("selection")
        person.find(".note").send_keys("Photos checked.")
        person.press("Approve selected")
        person.sees("Done")
        save("decided")
        person.find(".decided a").click()
        person.sees("Timeline")
        save("request")
        for name in ("overview", "search", "policies", "nowhere"):
            person.open(f"/{name}")
            save(name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
