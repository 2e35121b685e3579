"""Compiles wrong_arguments.cpp, and holds its errors against its comments. Usage: COMMAND..."""

import re
import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).with_name("wrong_arguments.cpp")


def faults_of(part, macro):
    done = subprocess.run([*sys.argv[1:], f"-D{macro}", SOURCE], capture_output=True, text=True)
    output = (done.stdout + done.stderr).replace("\\'", "'")
    errors = re.findall(r"\berror: (.*)", output)
    faults = []
    for words in sorted(re.findall(r"// says: (.*)", part), key=len, reverse=True):
        if found := next((error for error in errors if words in error), None):
            errors.remove(found)
        else:
            faults.append(f"no error says: {words}")
    if macro == "JOBS":
        faults += [f"one error too many: {error}" for error in errors]
        if not re.search(r"wrong.*Items<const int>.*(Items<const float>|In)", output):
            faults.append("the two types are not named")
    return [output, *faults] if faults else []


def main():
    jobs, bindings = SOURCE.read_text().split("#else")
    sys.exit("\n".join(faults_of(jobs, "JOBS") + faults_of(bindings, "BINDINGS")) or 0)


if __name__ == "__main__":
    main()
