from newsarena.cli import main

main()
