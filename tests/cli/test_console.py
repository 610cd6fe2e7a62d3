"""berth in a console of Windows."""

import ctypes
import json
import subprocess
import sys
import time
import zipfile

from support import INTERRUPTED, PROGRAMS, ProgramTest

kernel = ctypes.windll.kernel32
WESTERN_PAGE, READ_AND_WRITE, OPEN_EXISTING = 850, 0xC0000000, 3


def screen_text():
    screen = kernel.CreateFileW("CONOUT$", READ_AND_WRITE, 3, None, OPEN_EXISTING, 0, None)
    text = ctypes.create_unicode_buffer(4000)
    kernel.ReadConsoleOutputCharacterW(screen, text, 3999, 0, ctypes.byref(ctypes.c_ulong()))
    kernel.CloseHandle(screen)
    return text.value


def play(arguments):
    """Runs berth in this process's console, presses Ctrl-C in its second epoch, and reports."""
    kernel.SetConsoleOutputCP(WESTERN_PAGE)
    kernel.SetConsoleCtrlHandler(None, False)
    with open("CONOUT$", "wb", buffering=0) as screen:  # noqa: PTH123
        process = subprocess.Popen([PROGRAMS / "berth", *arguments], stdout=screen, stderr=screen)
    kernel.SetConsoleCtrlHandler(None, True)
    while process.poll() is None and "Epoch 2" not in screen_text():
        time.sleep(0.01)
    shown = screen_text()
    kernel.GenerateConsoleCtrlEvent(0, 0)
    print(json.dumps([process.wait(), shown, kernel.GetConsoleOutputCP()]))


class Console(ProgramTest):
    def in_console(self, *arguments):
        command = [sys.executable, __file__, *map(str, arguments)]
        answer = subprocess.check_output(
            command,
            stdin=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            creationflags=subprocess.CREATE_NO_WINDOW,
        )
        return json.loads(answer)

    def test_text_is_shown_as_it_is_and_the_code_page_is_put_back(self):
        status, shown, page = self.in_console("summary", "модель-é")
        self.assertEqual((status, page), (2, WESTERN_PAGE))
        self.assertIn("модель-é", shown)

    def test_it_gets_a_bar_and_ctrl_c_saves(self):
        out = self.folder / "out.keras"
        flags = ["--device", "cpu", "--epochs", 10**9, "--out", out]
        status, shown, page = self.in_console("train", "tabular", *self.table(2000), *flags)
        self.assertEqual((status, page), (INTERRUPTED, WESTERN_PAGE))
        self.assertIn("=====", shown)
        with zipfile.ZipFile(out) as archive:
            self.assertGreater(
                json.loads(archive.read("metadata.json"))["berth"]["bookmark"]["epochs"], 0
            )


if __name__ == "__main__":
    play(sys.argv[1:])
