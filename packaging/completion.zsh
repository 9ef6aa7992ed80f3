#compdef assay
local -a choices
choices=(${(f)"$($words[1] --complete "${words[1,CURRENT]}" 2>/dev/null)"})
(($#choices)) && compadd -a choices || _files
