"""Imports the operator once and forks it for each start, since the import is most of what a start costs.

It reads lines in pairs: the operator's arguments as JSON, and then the signal that is to end it.
It answers each pair with the operator's exit code.
"""

import gc
import json
import os
import signal
import sys

from spyreform_operator.main import main

if __name__ == "__main__":
    gc.freeze()
    while arguments := sys.stdin.readline():
        if (child := os.fork()) == 0:
            sys.argv[1:] = json.loads(arguments)
            sys.exit(main())
        # If the tests have died, the operator must not outlive them.
        os.kill(child, int(sys.stdin.readline() or signal.SIGKILL))
        print(os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]), flush=True)
