Answer answer
View[] views
