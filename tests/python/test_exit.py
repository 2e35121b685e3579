"""Programs end at once and with their own status, whatever is running."""

import subprocess
import sys
import textwrap

from common import Case

# One batch, or one call, of these would take hours.
ENDLESS = """
    import os, signal, threading
    import numpy as np, planeflow as pf
    signal.signal(signal.SIGINT, signal.default_int_handler)
    chain = pf.Recurrence() | pf.Resize(2, 2)
    signals = np.broadcast_to(np.arange(4000.0), (400_000, 4000))
"""


class Exit(Case):
    def test_ctrl_c_does_not_wait_for_the_batch_in_flight(self):
        program = """
    host = pf.Pipeline(pf.Config(backend="host"))
    epoch = iter(pf.batches(signals, chain, 200_000, pipeline=host))
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    try:
        next(epoch)
    except KeyboardInterrupt:
        for thread in set(threading.enumerate()) - {threading.main_thread()}:
            thread.join()
        print("ended")
        """
        self.assertEqual(self.output_of(ENDLESS + program), "ended")

    def test_an_exit_does_not_wait_for_the_batches_ahead(self):
        program = """
    epoch = iter(pf.batches(signals, chain, 200_000))
    threading.Thread(target=next, args=(epoch,), daemon=True).start()
    while len(threading.enumerate()) < 3:
        os.sched_yield()
    print("ended")
        """
        self.assertEqual(self.output_of(ENDLESS + program), "ended")

    def test_a_daemon_thread_leaves_the_status_and_the_output_alone(self):
        for call in (
            "chain(np.ones(64, 'f4'))",
            "(pf.Window(300) | pf.Recurrence())(np.ones(900))",
            "chain(signals)",
            "pf.map(abs, np.ones(999), out=np.ones(999), like='numpy', max_items=1)",
            "pf.map(lambda x: threading.Event().wait(), np.ones(9), out=np.ones(9), like='numpy')",
            "list(pf.batches(signals[:8, :64], chain, 2))",
        ):
            program = f"""
    def work():
        while True:
            {call}
    threading.Thread(target=work, daemon=True).start()
    while not pf._forks.no_fork._running:
        os.sched_yield()
            """
            with self.subTest(call):
                command = [sys.executable, "-c", textwrap.dedent(ENDLESS + program)]
                done = subprocess.run(command, capture_output=True, text=True, timeout=120)
                self.assertEqual((done.returncode, done.stderr), (0, ""))

    def test_an_exit_handler_can_still_call_a_chain(self):
        program = """
            import atexit
            atexit.register(lambda: print(pf.Gaf()([1, 2]).shape))
            import planeflow as pf
        """
        self.assertEqual(self.output_of(program), "(2, 2)")
