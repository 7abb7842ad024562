from hitherto.cli.main import main

main()
