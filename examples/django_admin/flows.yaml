url: http://127.0.0.1:8000/admin/
flows:
  - name: Sign in and add a group
    signed_in: false
    steps:
      - Type "admin" into the "Username" field
      - Type "${ADMIN_PASSWORD}" into the "Password" field
      - Click "Log in"
      - Click the "Groups" link
      - Click "Add group"
      - Type "Auditors" into the "Name" field
      - Press Enter
      - expect_url: /admin/auth/group/
      - expect_text: 3 groups

  - name: Add a site
    steps:
      - Click "Add" for Sites
      - Type "blog.example.com" into "Domain name"
      - Type "Company blog" into "Display name"
      - Click "Save and continue editing"
      - expect_text: The site “blog.example.com” was added
      - Click the "Home" link
      - expect_url: /admin/

  - name: Add a redirect
    steps:
      - Click "Add" for Redirects
      - Click "shop.example.com"
      - Type "/basket/" into "Redirect from"
      - Type "/cart/" into "Redirect to"
      - Click the "Save" button
      - expect_text: The redirect “/basket/ ---> /cart/” was added

  - name: Add a user
    steps:
      - Click the "Users" link
      - Click "Add user"
      - Type "courier" into the "Username" field
      - Type "${NEW_PASSWORD}" into the "Password" field
      - Type "${NEW_PASSWORD}" into "Password confirmation"
      - Press Enter
      - expect_text: The user “courier” was added

  - name: Rename a user
    steps:
      - Click the "Users" link
      - Click the "billing" link
      - Type "Billing" into "First name"
      - Type "Desk" into "Last name"
      - Press Enter
      - expect_text: The user “billing” was changed
      - expect_text: Desk
