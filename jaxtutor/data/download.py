"""Fetches a named data set, with the user's consent, or says how to get it."""

import os
import shutil
import sys
import tarfile
import tempfile
from pathlib import Path

import filelock
import pooch

from jaxtutor.data.catalog import Published
from jaxtutor.errors import UserError


def obtain(name: str, published: Published, folder: Path, consent: bool) -> None:
    """Fills `folder` if the set needs no account and the user agrees. Raises otherwise."""
    if not published.downloads or not (consent or _ask(name, published, folder)):
        lines = [f"The data set {name} is not in {folder}.", instructions(published, folder)]
        if published.downloads:
            lines.append(
                f"Or add --download to fetch it ({published.download_size}). "
                f"Terms: {published.terms}."
            )
        if published.stand_in:
            lines.append(f"--dataset={published.stand_in} is synthetic and needs no files.")
        raise UserError("\n".join(lines))
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with filelock.FileLock(folder / ".download.lock"):
            _fetch(published, folder)
    except (OSError, ValueError, EOFError, tarfile.TarError) as error:
        raise UserError(
            f"The download of {name} failed, and nothing was kept: {error}\n"
            + instructions(published, folder)
        ) from None


def instructions(published: Published, folder: Path) -> str:
    return (
        f"Get it from {published.page} and put {', '.join(published.files)} in {folder}, "
        "or set --data_dir."
    )


def _ask(name: str, published: Published, folder: Path) -> bool:
    if not (sys.stdin and sys.stdin.isatty() and sys.stderr.isatty()):
        return False
    print(
        f"{name} is not in {folder}.\nTerms: {published.terms}.\nSee {published.page}\n"
        f"Accept them and download it ({published.download_size})? [y/N] ",
        end="",
        file=sys.stderr,
        flush=True,
    )
    return sys.stdin.readline().strip().lower() in ("y", "yes")


def _fetch(published: Published, folder: Path) -> None:
    """Everything is checked and unpacked in a hidden folder, which one rename then reveals."""
    target = folder / "downloaded"
    if target.exists():  # Another run finished while this one waited for the lock.
        return
    for remains in folder.glob(".partial-*"):  # of a run that was killed
        shutil.rmtree(remains)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=folder) as scratch:
        staged = Path(scratch, "files")
        for name, (url, digest) in published.downloads.items():
            downloader = pooch.HTTPDownloader(progressbar=True, chunk_size=1 << 18)
            pooch.retrieve(url, f"sha256:{digest}", name, staged, downloader=downloader)
            if ".tar" in name:
                with tarfile.open(staged / name) as archive:
                    archive.extractall(staged, filter="data")  # Refuses paths that lead outside.
                (staged / name).unlink()
        os.rename(staged, target)
