module example.com/writgate-shop

go 1.19
