from pickcell.cli.main import main

main()
