from django.urls import path

from review.views import activity, grid, inbox, ready, screen, team

app_name = "review"
urlpatterns = [
    path("", screen.screen, name="screen"),
    path("rows/<int:pk>/", screen.row, name="row"),
    path("rows/<int:pk>/search/", screen.search, name="search"),
    path("rows/<int:pk>/highlight/", screen.highlight, name="highlight"),
    path("next/", screen.next_row, name="next"),
    path("decide/", screen.decide, name="decide"),
    path("notes/", screen.note, name="note"),
    path("notes/<int:pk>/take-back/", activity.take_back_note, name="take_back_note"),
    path("notes/<int:pk>/resolve/", inbox.resolve, name="resolve"),
    path("grid/", grid.grid, name="grid"),
    path("grid/<int:pk>/codes/", grid.codes, name="grid_codes"),
    path("grid/<int:pk>/pick/", grid.pick, name="grid_pick"),
    path("grid/accept/", grid.accept, name="grid_accept"),
    path("download/", grid.download, name="download"),
    path("ready/", ready.ready, name="ready"),
    path("ready/leave-out/", ready.leave_out, name="leave_out"),
    path("ready/accept-row/", ready.accept_row, name="accept_row"),
    path("ready/accept-page/", ready.accept_page, name="accept_page"),
    path("ready/accept-filter/", ready.accept_filter, name="accept_filter"),
    path("inbox/", inbox.inbox, name="inbox"),
    path("inbox/questions/<int:pk>.csv", inbox.export_questions, name="export_questions"),
    path("assign/", team.assignments, name="assign"),
    path("approvals/", team.approvals, name="approvals"),
    path("approvals/approve/", team.approve, name="approve"),
    path("activity/", activity.activity, name="activity"),
    path("activity/<int:pk>/", activity.action_detail, name="action"),
    path("activity/<int:pk>/undo/", activity.undo, name="undo"),
]
