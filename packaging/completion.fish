complete -c assay -a '(assay --complete (commandline -cp))'
