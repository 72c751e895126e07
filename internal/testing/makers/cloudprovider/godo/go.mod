module gopkg.in/godo.v2

go 1.26.8
