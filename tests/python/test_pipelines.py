import dataclasses
import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import planeflow as pf
from common import Case, distances, noise

plot = pf.Recurrence()
MIB = 1 << 20


class Pipelines(Case):
    def test_config_has_the_keys_and_defaults_of_the_engine(self):
        keys = [field.name for field in dataclasses.fields(pf.Config)]
        self.assertEqual(keys, pf._core.Config.keys())
        self.assertEqual(pf.Config(), pf.Config._of(pf._core.Config()))

    def test_a_config_is_a_checked_value(self):
        config = pf.Config(devices=[1, 0], chunk_size=16 * MIB, host_threads=3, profile=True)
        self.assertEqual((config.devices, config.chunk_size), ((1, 0), "16 MiB"))
        config.save(path := self.folder() / "config.toml")
        self.assertEqual(pf.Config.load(path), config)
        self.assertEqual(pickle.loads(pickle.dumps(config)), config)
        with self.assertRaisesRegex(ValueError, "1 to 32"):
            dataclasses.replace(config, streams=0)

    def test_the_report_tells_of_the_latest_job(self):
        pipeline = pf.Pipeline(pf.Config(backend="host", host_threads=1))
        plot(noise(3, 8), pipeline=pipeline)
        report = pf.last_report()
        self.assertEqual((report.backend, report.host_threads, report.items), ("host", 1, 3))
        self.assertEqual(json.loads(report.json())["output_bytes"], 3 * 64 * 4)
        self.assertIn("recurrence", repr(report))
        self.assertFalse(hasattr(report, "upload"))
        self.assertEqual(pf.Report("a < b", "{}")._repr_html_(), "<pre>a &lt; b</pre>")
        self.assertEqual(pickle.loads(pickle.dumps(pipeline)).config, pipeline.config)

    def test_tune_tries_configs_and_passes_an_exception_on(self):
        seen = []

        def job(pipeline):
            seen.append(pipeline)
            plot(noise(8, 64), pipeline=pipeline)

        best = pf.tune(job, pf.Config(backend="host"), time_limit=1)
        self.assertIn(best, [pipeline.config for pipeline in seen])
        self.assert_close(plot(noise(8), pipeline=seen[-1]), distances(noise(8)))
        with self.assertRaises(ZeroDivisionError):
            pf.tune(lambda pipeline: 1 / 0, pf.Config(backend="host"))

    def test_a_result_goes_back_to_the_pool_with_its_last_view(self):
        pipeline = pf.Pipeline(pool=pf.HostPool(MIB))
        view = plot(noise(512), pipeline=pipeline)[:1]
        address = view.ctypes.data
        other = plot(noise(512, seed=1), pipeline=pipeline)
        self.assert_close(view, distances(noise(512))[:1])
        self.assertEqual(pipeline.pool.kept_bytes, 0)
        del view
        self.assertEqual(pipeline.pool.kept_bytes, MIB)
        again = plot(noise(512), pipeline=pipeline)
        self.assertEqual(again.ctypes.data, address)
        del again, other
        self.assertEqual(pipeline.pool.kept_bytes, MIB)
        pipeline.pool.clear()
        self.assertEqual(pipeline.pool.kept_bytes, 0)

    def test_threads_share_a_chain(self):
        signals = [noise(3, 20 + seed % 7, seed=seed) for seed in range(200)]
        with ThreadPoolExecutor(4) as threads:
            for planes, given in zip(threads.map(plot, signals), signals, strict=True):
                np.testing.assert_array_equal(planes, distances(given))

    def test_another_thread_can_interrupt_a_long_call(self):
        """The call would take hours, and the timer could not run if it held the GIL."""
        program = """
            import os, signal, threading
            import numpy as np, planeflow as pf
            signal.signal(signal.SIGINT, signal.default_int_handler)
            chain = pf.Recurrence() | pf.Resize(2, 2)
            for _ in range(3):
                chain(np.ones(8))
            threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
            try:
                chain(np.broadcast_to(np.arange(4000.0), (2_000_000, 4000)))
            except KeyboardInterrupt:
                print(chain(np.array([0, 3])).tolist())
        """
        self.assertEqual(self.output_of(program), "[[0.0, 3.0], [3.0, 0.0]]")

    def test_a_forked_child_goes_on_with_the_parents_objects(self):
        program = """
            import os
            import numpy as np, planeflow as pf
            own = pf.Pipeline(pf.Config(backend="host"))
            make = lambda **more: pf.Gaf()(np.arange(4000.0).reshape(8, 500), **more)
            first, second = make(), make(pipeline=own)
            if os.fork() == 0:
                is_right = np.allclose(make(), first) and np.allclose(make(pipeline=own), second)
                raise SystemExit(0 if is_right else 1)
            print(os.wait()[1])
        """
        self.assertEqual(self.output_of(program), "0")

    def test_a_fork_waits_for_another_threads_call_or_its_child_refuses(self):
        program = """
            import os, threading
            import numpy as np, planeflow as pf
            for seconds in (0.1, 999):
                begun, forked = threading.Event(), threading.Event()
                def stage(x):
                    begun.set()
                    forked.wait(seconds)
                    return x
                options = {"out": np.ones(1), "like": "numpy"}
                threading.Thread(target=pf.map, args=(stage, np.ones(1)), kwargs=options).start()
                begun.wait()
                if os.fork() == 0:
                    try:
                        print(pf.Gaf()([1, 2]).shape, flush=True)
                    except RuntimeError as error:
                        print("spawn" in str(error), flush=True)
                    os._exit(0)
                os.wait()
                forked.set()
        """
        self.assertEqual(self.output_of(program), "(2, 2)\nTrue")

    def test_importing_loads_no_other_library(self):
        program = """
            import re, sys, planeflow
            print(re.findall("libcu(?:da|fft)", open("/proc/self/maps").read()),
                  {"torch", "cupy", "jax", "matplotlib"} & set(sys.modules))
        """
        self.assertEqual(self.output_of(program), "[] set()")
