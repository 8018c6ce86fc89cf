from pickcell_train.cli.main import main

main()
