from volcano_web.cli import main

main()
