"""Gives the wheel the packages of requirements.txt, less the paragraph for tests."""

from pathlib import Path

from hatchling.metadata.plugin.interface import MetadataHookInterface


class Dependencies(MetadataHookInterface):
    def update(self, metadata: dict) -> None:
        paragraphs = Path(self.root, "requirements.txt").read_text().split("\n\n")
        lines = "\n".join(text for text in paragraphs if not text.startswith("# Tests")).split("\n")
        metadata["dependencies"] = [name for line in lines if (name := line.split("#")[0].strip())]
