from codeturn.cli.main import main

main()
