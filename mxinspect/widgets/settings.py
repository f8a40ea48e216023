"""What the Inspector's fields hold. The kernel keeps it, so every view agrees and a reload loses nothing."""

from typing import Any

from mxinspect.widgets.paths import working_folder

_KEPT_ACROSS_FILES = {
    **dict.fromkeys(("inputs", "labels", "scale", "mean", "std", "channels", "white"), ""),
    "device": "",  # an engine and its device, such as "onnx cpu"
    "dtype": "float16",
    "keep_io": False,
    "tolerance": "",
    **dict.fromkeys(("operators", "block"), ""),  # the user's code, which only its own button runs
    "outputs_file": "outputs.npz",
}
_RESET_WITH_FILES = {
    **dict.fromkeys(("prefix", "diff_path", "diff_params"), ""),
    **dict.fromkeys(("export_target", "opset", "export_tolerance", "verify_path"), ""),
    "export_format": "onnx",
    "prove_cast": True,
    "prove_export": True,
}
_EXPORT_ENDINGS = {"onnx": ".onnx", "torch": "-torch", "safetensors": ".safetensors"}


class Settings:
    """`values` is replaced and never changed in place, so a click can keep those of its moment.

    The working folder counts as a setting, because it decides what a relative path means.
    """

    def __init__(self) -> None:
        self.values: dict[str, Any] = {**_KEPT_ACROSS_FILES, **_RESET_WITH_FILES, "folder": working_folder()}
        self._suggested = {"prefix": "", "export_target": ""}

    def change(self, **changes: Any) -> None:
        old, self.values = self._export_ending, self.values | changes
        if old != self._export_ending:
            for names in (self.values, self._suggested):
                names["export_target"] = names["export_target"].removesuffix(old) + self._export_ending

    def reset_for_other_files(self, has_graph: bool) -> None:
        export_format = "onnx" if has_graph else "safetensors"
        self.values = self.values | _RESET_WITH_FILES | {"export_format": export_format}
        self._suggested = dict.fromkeys(self._suggested, "")

    def suggest_names(self, prefix: str, export_stem: str) -> None:
        """A name that the user typed stays."""
        names = {"prefix": prefix, "export_target": export_stem + self._export_ending}
        self.change(**{key: name for key, name in names.items() if self.values[key] == self._suggested[key]})
        self._suggested = names

    @property
    def _export_ending(self) -> str:
        return _EXPORT_ENDINGS[self.values["export_format"]]
