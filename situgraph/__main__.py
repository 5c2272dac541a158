from situgraph.cli import main

main()
