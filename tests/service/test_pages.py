"""The timeline and the service's page, in Chromium."""

import csv
import shutil

import pytest
from playwright.sync_api import expect

from calls import browser_page, serving
from emorec.cli import main

pytestmark = pytest.mark.full
MARKUP = "</script><img src=x onerror=alert(1)>"
expect.set_options(timeout=60000)


def assert_plays(page, turn, start, end):
    page.locator(".turn").nth(turn).click()
    page.wait_for_function(f"!audio.paused && audio.currentTime > {start} && audio.currentTime < {end}")
    page.wait_for_function(f"audio.paused && audio.currentTime >= {end}")


def test_a_timeline_plays_a_turn_offline_and_keeps_text_as_text(
    model_file, numbers_file, call_file, tmp_path
):
    with (tmp_path / "turns.csv").open("w") as file:
        csv.writer(file).writerows(
            [("start", "end", "speaker"), (0, 1.4, MARKUP), (2, 3.4, "Bo"), (6, 7.4, "Bo")]
        )
    recording = shutil.copy(call_file, tmp_path / "<b>call.wav")
    with browser_page() as page:
        page.context.set_offline(True)
        for model, options, lanes, count in (
            (numbers_file, [], ["channel 1", "channel 2"], 6),
            (model_file, ["--segments", tmp_path / "turns.csv"], [MARKUP, "Bo"], 3),
        ):
            main(list(map(str, ["predict", model, recording, "--timeline", tmp_path / "t.html", *options])))
            page.goto((tmp_path / "t.html").as_uri())
            page.wait_for_function("Math.abs(audio.duration - 12) < 0.2")
            expect(page.locator("h1, h2")).to_have_text(["<b>call.wav", *lanes])
            expect(page.locator(".turn")).to_have_count(count)
            page.screenshot(path=tmp_path / f"{count}.png")
        assert_plays(page, 2, 6, 7.4)
        expect(page.locator("#detail")).to_contain_text("Bo, 0:06.0 to 0:07.4: angry")


def test_the_services_page_takes_a_dropped_file_and_a_microphone(model_file, call_file, tmp_path):
    microphone = ["--use-fake-ui-for-media-stream", "--use-fake-device-for-media-stream"]
    with (
        serving(model_file) as (_, address),
        browser_page(*microphone, f"--use-file-for-fake-audio-capture={call_file}") as page,
    ):
        page.goto(address)
        drop = """name => { const dataTransfer = new DataTransfer();
            dataTransfer.items.add(new File(["text"], name));
            document.dispatchEvent(new DragEvent("drop", { dataTransfer })); }"""
        page.evaluate(drop, "<b>notes.wav")
        expect(page.locator("#state")).to_contain_text("<b>notes.wav: not audio")
        page.set_input_files("#file", call_file)
        expect(page.locator(".turn")).to_have_count(6)
        assert_plays(page, 1, 3.5, 5.3)
        page.screenshot(path=tmp_path / "file.png")
        page.click("#speak")
        expect(page.locator("#state")).to_have_text("Listening")
        expect(page.locator(".turn").nth(1)).to_be_visible()
        page.click("#speak")
        expect(page.locator("#state")).to_contain_text("Turns with speech")
        page.screenshot(path=tmp_path / "live.png")
