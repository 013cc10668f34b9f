"""Rewrites hashes.json from today's generator, and names the files that changed. Run it when they change on purpose."""

import json
import sys
import tempfile
from collections import Counter
from pathlib import Path


def main():
    sys.path.insert(0, str(Path(__file__).parents[1]))
    from support.pins import HASHES, PINNED, WITH_MODELS, file_hashes

    before, hashes = json.loads(HASHES.read_text()) if HASHES.exists() else {}, {}
    for name in [*PINNED, *WITH_MODELS]:
        with tempfile.TemporaryDirectory() as scratch:
            hashes[name] = file_hashes(name, Path(scratch))
    HASHES.write_text(json.dumps(hashes, indent=1) + "\n")
    changed = Counter(
        file for name, files in hashes.items() for file in files if before.get(name, {}).get(file) != files[file]
    )
    print("\n".join(f"{file} changed in {count} designs" for file, count in changed.items()) or "Nothing changed.")


if __name__ == "__main__":
    main()
