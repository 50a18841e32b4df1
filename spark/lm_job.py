"""Runs `lm count` or `lm filter` on Spark, with a task for each file.

    spark-submit lm_job.py count corpus/ --order 5 -o parts
    spark-submit lm_job.py filter wiki.lm crawl/ --max-perplexity 2000 -o kept

Spark sends the program and the model. The text never passes through Spark: the driver and the
executors must all see the inputs and the output folders at the same paths.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
from collections import Counter
from pathlib import Path

from pyspark import SparkConf, SparkContext, SparkFiles, TaskContext

# The options that go to `lm` as they are, and the figures of its report that add up.
OPTIONS = {
    "count": ["order", "tokenizer", "memory"],
    "filter": ["min-perplexity", "max-perplexity", "max-unknown", "unseen-words", "field"],
}
SWITCHES = {"count": "no-markers", "filter": "no-verify"}
TOTALS = {"count": ["sentences", "words"], "filter": ["kept", "rejected", "empty"]}


def arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    actions = parser.add_subparsers(dest="action", required=True)
    for name, options in OPTIONS.items():
        action = actions.add_parser(name, epilog=f"`lm {name} --help` explains the other options.")
        action.set_defaults(model=None, rejected=None, temp_dir=None, field="text")
        if name == "filter":
            action.add_argument("model", type=Path)
            action.add_argument(
                "--rejected", type=Path, help="a new folder for the other documents"
            )
        else:
            action.add_argument("--temp-dir", type=Path, help="a folder that each executor has")
        action.add_argument("inputs", type=Path, nargs="+", help="files, or folders of them")
        action.add_argument("-o", "--output", type=Path, required=True, help="a new folder")
        action.add_argument("--program", default="lm", help="the lm to send [default: on PATH]")
        action.add_argument(f"--{SWITCHES[name]}", action="store_true")
        for option in options:
            action.add_argument(f"--{option}")
    return parser.parse_args()


def passed_on(args: argparse.Namespace) -> list[str]:
    given = {name.replace("_", "-"): value for name, value in vars(args).items()}
    options = [f"--{name}={given[name]}" for name in OPTIONS[args.action] if given[name]]
    switch = SWITCHES[args.action]
    return options + [f"--{switch}"] * given[switch]


def files_in(path: Path) -> list[Path]:
    """Like Spark's own readers, this skips names in a folder that start with `.` or `_`."""
    if path.is_file():
        return [path.absolute()]
    if not path.is_dir():
        sys.exit(f"error: {path} is no file or folder; a bucket or HDFS must be mounted")
    inside = sorted(entry for entry in path.iterdir() if entry.name[0] not in "._")
    return [file for entry in inside for file in files_in(entry)]


def run_lm(command: list[str]) -> dict[str, int]:
    done = subprocess.run(
        [*command, "--json"], capture_output=True, text=True, errors="replace", check=False
    )
    if done.returncode != 0:
        raise RuntimeError(done.stderr.strip() or f"lm ended with status {done.returncode}")
    return json.loads(done.stdout)


def publish(draft: Path, folder: Path) -> str | None:
    """Gives a finished output its name, or else leaves it where it is and says why."""
    try:
        for half_written in draft.glob(".*"):
            half_written.unlink(missing_ok=True)
        draft.rename(folder)
    except OSError as error:
        # A mounted bucket may be unable to rename a folder.
        return f"error: the output is complete in {draft}; move it to {folder} ({error})"
    return None


def main(args: argparse.Namespace) -> None:
    shards = [file for path in args.inputs for file in files_in(path)]
    if not shards:
        sys.exit("error: the input folders hold no files")
    [(commonest, times)] = Counter(shard.resolve() for shard in shards).most_common(1)
    if times > 1:
        sys.exit(f"error: {commonest} is among the inputs {times} times")
    named = {"--output": args.output, "--rejected": args.rejected}
    outputs = {option: folder.resolve() for option, folder in named.items() if folder}
    folders = [*outputs.values(), *(path.resolve() for path in args.inputs)]
    for folder in outputs.values():
        if folder.exists():
            sys.exit(f"error: {folder} exists; name a new folder")
        # The next job on those inputs would read this one's output as well.
        if sum(folder.is_relative_to(other) for other in folders) > 1:
            sys.exit(f"error: {folder} lies in an input or the other output; name one outside")
    program = shutil.which(args.program)
    if program is None:
        sys.exit(f"error: the program {args.program} was not found; name it with --program")
    # Spark follows links, and puts what it sends in one folder, under the names that it ends at.
    sent = [Path(file).resolve() for file in (program, args.model) if file]
    if len({file.name for file in sent}) < len(sent):
        sys.exit(f"error: the program and the model are both named {sent[0].name}; rename one")

    # A trial on no text finds a wrong option or a damaged model before the cluster starts.
    program, *model = map(str, sent)
    options = passed_on(args)
    try:
        run_lm([program, args.action, *model, os.devnull, *options, "--output", os.devnull])
    except RuntimeError as error:
        sys.exit(str(error))
    # The trial goes without it, since the driver's machine need not have that folder.
    if args.temp_dir:
        options.append(f"--temp-dir={args.temp_dir.absolute()}")

    conf = SparkConf().setIfMissing("spark.app.name", f"lm {args.action}")
    with SparkContext(conf=conf) as spark:
        for file in sent:
            spark.addFile(file.as_uri())
        # An output takes its name only when it is whole, so a failed job cannot pass for done.
        drafts = {
            option: folder.with_name(f".{folder.name}.{spark.applicationId}")
            for option, folder in outputs.items()
        }

        def task(number: int, shard: Path) -> dict[str, int]:
            # `lm` renames a whole file into place, so a second attempt replaces the first.
            name = f"{number:06}-{shard.name}" + (".part" if args.action == "count" else "")
            places = [f"{option}={draft / name}" for option, draft in drafts.items()]
            program, *model = (SparkFiles.get(file.name) for file in sent)
            threads = f"--threads={TaskContext.get().cpus()}"
            return run_lm([program, args.action, *model, str(shard), *options, *places, threads])

        try:
            for draft in drafts.values():
                draft.mkdir(parents=True)
            tasks = spark.parallelize(list(enumerate(shards)), len(shards))
            reports = tasks.map(lambda pair: task(*pair)).collect()
        except BaseException:
            for draft in drafts.values():
                shutil.rmtree(draft, ignore_errors=True)
            raise
    failures = [publish(draft, outputs[option]) for option, draft in drafts.items()]
    if any(failures):
        sys.exit("\n".join(filter(None, failures)))
    totals = {name: sum(report[name] for report in reports) for name in TOTALS[args.action]}
    print(json.dumps({"files": len(shards), **totals}))


if __name__ == "__main__":
    main(arguments())
