"""Running people's own MXNet code unchanged, and explaining its errors where they appear."""

import os

# On PYTHONPATH, its sitecustomize.py sets up a Python process and every one that this starts.
STARTUP_FOLDER = os.path.join(os.path.dirname(os.path.abspath(__file__)), "startup")
