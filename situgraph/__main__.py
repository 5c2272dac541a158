from situgraph.cli import run

run()
