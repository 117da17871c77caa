"""Fetching a corpus's zip archive. Each step leaves its whole result or nothing, so a rerun finishes."""

import shutil
import sys
from pathlib import Path

import pooch
from filelock import FileLock

from emorec.errors import EmorecError
from emorec.io.atomic import PARTIAL_SUFFIX


def fetch_archive(url: str, md5: str, archive: Path) -> Path:
    """Unpacks `archive`, downloaded unless it is there already, and returns the folder beside it."""
    folder = archive.with_suffix("")
    # Hidden, so that no search for audio sees it; and fixed, so that a rerun clears up after a kill.
    partial = archive.with_name(f".{folder.name}{PARTIAL_SUFFIX}")
    archive.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(archive.with_name(f".{archive.name}.lock")):  # A second run waits, and finds the work done.
        if folder.is_dir():
            return folder
        shutil.rmtree(partial, ignore_errors=True)
        if not archive.exists():
            pooch.get_logger().setLevel("WARNING")
            try:
                path = pooch.retrieve(
                    url, f"md5:{md5}", archive.name, partial, progressbar=sys.stderr.isatty()
                )
            except (OSError, ValueError) as error:
                shutil.rmtree(partial, ignore_errors=True)
                raise EmorecError(
                    f"cannot download {url} ({error}).\nFetch it some other way, save it as "
                    f"{archive.resolve()} and run this again. Or name an unpacked copy with --corpus."
                ) from error
            Path(path).replace(archive)
        elif (found := pooch.file_hash(archive, "md5")) != md5:  # pooch would overwrite the user's file.
            raise EmorecError(
                f"{archive}: damaged, or another version. Move it away and run this again.\n"
                f"Its MD5 is {found}, and should be {md5}."
            )
        pooch.Unzip(extract_dir=partial.name)(str(archive), "download", None)
        partial.rename(folder)
    return folder
