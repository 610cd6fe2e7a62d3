"""berth devices and berth summary."""

import json
import os
import re
import subprocess

from support import BACKENDS, LINUX, PROGRAMS, WINDOWS, ProgramTest, only_if

MISSING = "libmissing.so.0: cannot open shared object file"
PACKAGES = {"vulkan": "mesa-vulkan-drivers", "opencl": "pocl-opencl-icd"}


@only_if(LINUX)
class Loading(ProgramTest):
    def test_libraries_in_the_current_folder_are_not_loaded(self):
        (self.folder / "libm.so.6").write_text("no library")
        (self.folder / "libc.so.6").write_text("no library")
        self.run_program("--version", setup=lambda: os.chdir(self.folder))

    def test_no_runpath_depends_on_the_current_folder(self):
        files = [*PROGRAMS.iterdir(), *(PROGRAMS.parent / "lib").glob("*.so")]
        listing = subprocess.check_output(["readelf", "--dynamic", *files], text=True)
        paths = re.findall(r"\(R(?:UN)?PATH\).*\[(.*)\]", listing)
        self.assertTrue(paths)
        for path in paths:
            for entry in path.split(":"):
                self.assertRegex(entry, r"^(/|\$ORIGIN)", path)


class Devices(ProgramTest):
    @staticmethod
    def remedies(found, code):
        return {
            each["backend"]: each["remedy"] for each in found["problems"] if each["code"] == code
        }

    def cause(self, found, code, backend):
        (cause,) = (
            each["cause"]
            for each in found["problems"]
            if (each["code"], each["backend"]) == (code, backend)
        )
        return cause

    def test_every_backend_has_a_device(self):
        devices = self.run_json("devices")["devices"]
        self.assertEqual({device["id"].split(":")[0] for device in devices}, set(BACKENDS))
        self.assertTrue(all(device["name"] and device["kind"] for device in devices))

    @only_if(LINUX)
    def test_a_missing_driver_is_named_with_its_package(self):
        missing = self.without_drivers()
        found = self.run_json("devices", environment=missing)
        self.assertEqual([device["id"] for device in found["devices"]], ["cpu"])
        remedies = self.remedies(found, "no_driver")
        text = self.run_program("devices", environment=missing).stdout
        for backend in BACKENDS[1:]:
            self.assertIn(PACKAGES[backend], remedies[backend])
            self.assertIn(PACKAGES[backend], text)
        tested = self.run_program("devices", "--self-test", environment=missing, status=1)
        self.assertIn("no Vulkan or OpenCL device to test", tested.stderr)

    if LINUX and "vulkan" in BACKENDS:
        # OpenCL's loader cannot be taken away like this, because Debian's oneDNN links to it.
        def test_a_missing_loader_is_told_from_a_missing_driver(self):
            # The search for a library ends at the first file of its name, even an empty one.
            (self.folder / "libvulkan.so.1").touch()
            path = f"{self.folder}:{os.environ.get('LD_LIBRARY_PATH', '')}"
            missing = self.without_drivers() | {"LD_LIBRARY_PATH": path}
            found = self.run_json("devices", environment=missing)
            self.assertIn("libvulkan1", self.remedies(found, "no_loader")["vulkan"])
            self.assertNotIn("vulkan", self.remedies(found, "no_driver"))
            self.assertIn("file too short", self.cause(found, "no_loader", "vulkan"))

        def test_a_vulkan_driver_that_does_not_load_gets_the_loaders_reason(self):
            manifest = self.folder / "broken.json"
            driver = {"library_path": "libmissing.so.0", "api_version": "1.3.0"}
            manifest.write_text(json.dumps({"file_format_version": "1.0.0", "ICD": driver}))
            broken = self.without_drivers() | {"VK_ICD_FILENAMES": str(manifest)}
            broken |= {"VK_DRIVER_FILES": str(manifest)}
            found = self.run_json("devices", environment=broken)
            self.assertIn(MISSING, self.cause(found, "broken_driver", "vulkan"))
            self.assertNotIn("vulkan", self.remedies(found, "no_driver"))
            manifest.write_text("{bad")
            found = self.run_json("devices", environment=broken)
            self.assertIn("broken.json", self.cause(found, "broken_driver", "vulkan"))
            self.assertNotIn("vulkan", self.remedies(found, "no_driver"))

    if LINUX and "opencl" in BACKENDS:

        def test_an_opencl_driver_that_does_not_load_gets_the_systems_reason(self):
            (self.folder / "broken.icd").write_text("libmissing.so.0\n")
            (self.folder / "good.icd").write_text("libpocl.so.2\n")
            found = self.run_json("devices", environment={"OCL_ICD_VENDORS": str(self.folder)})
            cause = self.cause(found, "broken_driver", "opencl")
            self.assertIn(f"broken.icd did not load: {MISSING}", cause)
            self.assertIn("opencl:0", [device["id"] for device in found["devices"]])
            (self.folder / "broken.icd").write_text("libm.so.6\n")
            found = self.run_json("devices", environment={"OCL_ICD_VENDORS": str(self.folder)})
            self.assertIn("is no OpenCL driver", self.cause(found, "broken_driver", "opencl"))

        def test_each_way_to_name_a_card_is_read_and_routes_to_one_are_joined(self):
            (self.folder / "mock.icd").write_text(os.environ["BERTH_MOCK_OPENCL"] + "\n")
            mock = {"OCL_ICD_VENDORS": str(self.folder), "BERTH_VISIBLE_DEVICES": "opencl"}
            found = self.run_json("devices", environment=mock)
            self.assertEqual(
                [device["card"] for device in found["devices"]],
                [*["pci 0000:c3:02.1"] * 3, "pci 0001:65:04.2", "luid 3031323334353637", ""],
            )
            self.assertEqual(
                [device["kind"] for device in found["devices"]],
                ["discrete"] * 5 + ["software"],
            )
            self.assertIn("opencl", self.remedies(found, "below_minimum"))
            lines = self.run_program("devices", environment=mock).stdout.splitlines()
            self.assertEqual(
                [line for line in lines if "one card" in line],
                ["opencl:0, opencl:1 and opencl:2 are one card (pci 0000:c3:02.1)."],
            )

    @only_if(not WINDOWS)
    def test_hidden_devices_are_said_to_be_hidden(self):
        hidden = {"BERTH_VISIBLE_DEVICES": 'vulkan:99, "\udcff'}
        found = self.run_json("devices", environment=hidden)
        self.assertEqual(found["devices"], [])
        self.assertEqual(found["problems"][0]["code"], "hidden")
        self.assertEqual(
            found["problems"][0]["cause"], 'cpu is hidden by BERTH_VISIBLE_DEVICES=vulkan:99, "?'
        )


class Summary(ProgramTest):
    def test_it_lists_layers_and_grows_with_the_batch(self):
        self.assertRegex(
            self.run_program("summary", "cnn-small").stdout, r"conv2d_1 +Conv2D +12x12x32 +4,128"
        )
        small = self.run_json("summary", "cnn-small")
        large = self.run_json("summary", "cnn-small", "--batch-size", 256)
        self.assertEqual((small["parameters"], small["batch_size"]), (585958, 128))
        self.assertEqual(small["layers"][0]["output_shape"], [26, 26, 32])
        self.assertAlmostEqual(large["flops"] / small["flops"], 2, delta=0.02)
        self.assertGreater(large["planned_memory_bytes"], small["planned_memory_bytes"])

    def test_help_version_and_unknown_names(self):
        self.assertIn("--place LAYER=DEVICE", self.run_program("summary", "--help").stdout)
        self.assertRegex(self.run_program("--version").stdout, r"^berth \d+\.\d+\.\d+\n$")
        self.assert_refused("mlp-small, tabular, cnn-small", "summary", "vgg")
        self.assert_refused('unknown command "fit"', "fit")
