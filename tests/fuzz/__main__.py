"""`python -m fuzz FIRST STOP`, in tests/: checks those seeds, and prints each failure, shrunk.

The work is done in child processes, so that a crash or a hang is one more failure.
"""

import argparse
import faulthandler
import multiprocessing
import os
import signal
import sys
import traceback
import warnings
from collections import Counter

from arm import CORES, server_program

from fuzz.checking import check, check_emulated
from fuzz.shrinking import shrink
from fuzz.steps import FAMILIES, random_case

MOST_SECONDS, SEEDS_PER_CHILD = 120, 200


def outcomes(work, items):
    """For each item up to the first that kills the child: what `work` gave, or a message."""
    ours, theirs = multiprocessing.Pipe(duplex=False)
    if (child := os.fork()) == 0:
        faulthandler.disable()  # the parent reports a crash, and some tests ask for one
        for item in items:
            signal.setitimer(signal.ITIMER_PROF, MOST_SECONDS)
            signal.alarm(10 * MOST_SECONDS)
            try:
                theirs.send(work(item))
            except AssertionError as error:
                theirs.send(str(error) or traceback.format_exc(-3))
            except Exception:
                theirs.send(traceback.format_exc(-3))
        os._exit(0)
    theirs.close()
    try:
        while True:
            yield ours.recv()
    except EOFError:
        if (code := os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])) < 0:
            yield signal.strsignal(-code)


def checked(case, device):
    """`device` may also be an Arm target."""
    return check_emulated(case, device) if device in CORES else check(case, device=device)


def device_for(seed, arguments):
    return [*CORES][seed % 2] if arguments.arm else arguments.device


def failure(case, device):
    (outcome,) = outcomes(lambda case: checked(case, device), [case])
    return outcome if isinstance(outcome, str) else None


def report(seed, arguments):
    """Runs in a child, since making the case may be what fails."""
    signal.setitimer(signal.ITIMER_PROF, 0)
    signal.alarm(0)
    case = random_case(seed, arguments.families, arguments.nodes)
    device = device_for(seed, arguments)
    if not (first := failure(case, device)):
        return "It passes by itself."

    def fails_alike(case):
        return (failure(case, device) or "")[:5] == first[:5]

    case = shrink(case, fails_alike)
    return f"{failure(case, device)}\n{case}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("stop", type=int)
    parser.add_argument("--families", nargs="+", choices=FAMILIES, default=[*FAMILIES])
    parser.add_argument("--nodes", type=int, help="in each graph; by default from 1 to about 11")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--arm", action="store_true", help="run AArch64 code under QEMU")
    parser.add_argument("--no-shrinking", action="store_true")
    arguments = parser.parse_args()
    os.environ.update(GE_CACHE_BYTES="0", GE_VERIFY="1")
    warnings.simplefilter("ignore")

    if arguments.arm:
        server_program()

    def work(seed):
        case = random_case(seed, arguments.families, arguments.nodes)
        return checked(case, device_for(seed, arguments)), {x.proto.op_type for x in case.nodes}

    totals, operators, seed = Counter(failures=0), set(), arguments.first
    while seed < arguments.stop:
        for outcome in outcomes(work, range(seed, arguments.stop)[:SEEDS_PER_CHILD]):
            if isinstance(outcome, str):
                totals["failures"] += 1
                if not arguments.no_shrinking:
                    (outcome,) = outcomes(lambda seed: report(seed, arguments), [seed])
                print(f"Seed {seed} failed: {outcome}\n", flush=True)
            else:
                totals.update(outcome[0])
                operators |= outcome[1]
            seed += 1
        print(f"Up to seed {seed}: {totals['failures']} failures", file=sys.stderr, flush=True)
    for name, count in (*totals.items(), ("operators", len(operators))):
        print(f"{count:9,}  {name}")
    return bool(totals["failures"])


if __name__ == "__main__":
    sys.exit(main())
