from delphic.cli.main import main

main()
