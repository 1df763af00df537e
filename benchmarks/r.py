"""A running R process, to which benchmarks hand arrays."""

import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import numpy as np

# Each call runs in a fork, since R's own time limits do not stop compiled code.
SERVER = """
suppressMessages(for (name in c({packages})) library(name, character.only = TRUE))
job <- compiler::cmpfun(function({arguments}) {{ {body} }})
requests <- file("stdin", "r")
while (length(limit <- readLines(requests, 1))) {{
    input <- file("input", "rb")
    values <- lapply(formals(job), function(.) readBin(input, "double", readBin(input, "double")))
    close(input)
    if (limit == "Inf") found <- try(do.call(job, values), silent = TRUE) else {{
        fork <- parallel::mcparallel(do.call(job, values), silent = TRUE)
        found <- parallel::mccollect(fork, wait = FALSE, timeout = as.double(limit))[[1]]
        if (is.null(found)) {{ tools::pskill(fork$pid, tools::SIGKILL); parallel::mccollect(fork) }}
    }}
    if (is.numeric(found)) writeBin(as.double(found), "output")
    cat("\\n", if (is.numeric(found)) "<done>" else "<failed>", "\\n")
}}
"""


@contextmanager
def r_function(packages, arguments, body):
    """A Python function of arrays that evaluates `body` in R, within `limit` seconds if given."""
    with tempfile.TemporaryDirectory() as name:
        folder, names = Path(name), ", ".join(map(repr, packages))
        (folder / "server.R").write_text(
            SERVER.format(packages=names, arguments=arguments, body=body)
        )
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(["Rscript", "server.R"], cwd=folder, text=True, **pipes) as process:

            def call(*arrays, limit="Inf"):
                parts = [np.append(np.size(each), each) for each in arrays]
                np.concatenate(parts, dtype=float).tofile(folder / "input")
                print(limit, file=process.stdin, flush=True)
                replies = (line.strip() for line in process.stdout)
                if next((r for r in replies if r in ("<done>", "<failed>")), None) != "<done>":
                    raise RuntimeError(f"R failed or took too long, with {', '.join(packages)}")
                return np.fromfile(folder / "output")

            yield call


def timed(work, answer="NULL"):
    """R code that gives the seconds that the work takes, and then the answer."""
    return f"""
        start <- Sys.time()
        {work}
        c(as.double(Sys.time() - start, units = "secs"), {answer})"""
