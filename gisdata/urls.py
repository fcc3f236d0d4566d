app_name = "gisdata"
urlpatterns: list = []
